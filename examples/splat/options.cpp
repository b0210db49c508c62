#include "options.hpp"

#include <CLI/CLI.hpp>

namespace splat {

Options parse_options(int argc, char** argv, bool prints) {
  Options options;
  CLI::App app("Draws a Gaussian-splat scene on all ranks, and saves it as PNG.");
  app.add_option("--scene", options.scene,
                 "A PLY point cloud or trained scene; else a generated one");
  CLI::Option* cameras = app.add_option(
      "--cameras", options.cameras, "A cameras.json or transforms.json; else the scene is framed");
  app.add_option("--camera", options.camera, "Which of its cameras, from 0")->needs(cameras);
  std::string up;
  app.add_option("--up", up, "Which way is up in a scene that is framed; else it is guessed")
      ->check(CLI::IsMember({"x", "y", "z", "-x", "-y", "-z"}))
      ->excludes(cameras);
  app.add_option("--out", options.out, "The picture")->capture_default_str();
  try {
    app.parse(argc, argv);
    if (up.empty() && options.scene.empty()) up = "-y";
    if (!up.empty()) options.up = Direction{up.back() - 'x', up[0] == '-' ? -1 : 1};
  } catch (const CLI::ParseError& error) {
    options.exit_code = prints ? app.exit(error) : error.get_exit_code();
  }
  return options;
}

}  // namespace splat
