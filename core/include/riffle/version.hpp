#pragma once

// The build reads the project's version from here.
#define RIFFLE_VERSION_MAJOR 0
#define RIFFLE_VERSION_MINOR 4
#define RIFFLE_VERSION_PATCH 0
