"""The examples and the benchmark, as a user starts them."""

import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL import Image

FOLDER = Path(__file__).parents[2]


def run(program, *arguments):
    command = [sys.executable, FOLDER / program, *map(str, arguments)]
    return subprocess.run(command, stdout=subprocess.PIPE, text=True, check=True).stdout


def test_training_agrees_on_any_number_of_ranks(tmp_path):
    losses = []
    for ranks in (1, 2, 3):
        picture = tmp_path / f"{ranks}.png"
        output = run("examples/train_splats.py", "--ranks", ranks, "--steps", 60, "--out", picture)
        losses.append([float(loss) for loss in re.findall(r"loss (\S+)", output)])
        counts = [int(count) for count in re.findall(r"(\d+) splats", output)]
        assert counts[-1] > counts[0]
        assert Image.open(picture).entropy() > 4
    assert losses[0][-1] < losses[0][0] / 10
    assert losses[1] == pytest.approx(losses[0], rel=1e-5)
    assert losses[2] == pytest.approx(losses[0], rel=1e-5)


@pytest.mark.parametrize("ranks", [1, 3])
def test_ulysses_attention_matches_one_rank(ranks):
    assert "agree" in run("examples/ulysses.py", ranks)


def test_ring_attention_in_a_hugging_face_model_matches_one_rank(tmp_path):
    transformers = pytest.importorskip("transformers")
    sizes = {"hidden_size": 32, "intermediate_size": 32, "vocab_size": 50, "num_hidden_layers": 2}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2, "initializer_range": 0.3}
    transformers.LlamaForCausalLM(transformers.LlamaConfig(**sizes, **heads)).save_pretrained(
        tmp_path
    )
    assert "agree" in run("examples/hugging_face.py", tmp_path, "--ranks", 3)


def test_the_first_program_runs():
    assert run("examples/first.py").count("holds 2048 tokens, and sees all 4096") == 2


def test_the_benchmarks_contenders_give_the_same_results():
    output = run("benchmarks/against_gloo.py", "--shrink", 128, "--rounds", 1)
    assert re.findall(r"^(\w+) +\d", output, re.MULTILINE) == [
        "unshard",
        "ulysses",
        "splats",
        "tiny",
    ]


def test_the_contenders_of_mpi4py_give_the_same_results():
    assert "experts-top6" in run("benchmarks/against_mpi4py.py", "--shrink", 16, "--rounds", 1)
