"""The exported C gives Python's answers: on the host under the sanitizers, and on an emulated Cortex-M3."""

import numpy as np
import pytest

from bitvec import Identifier, export_c
from tests.export import stores, toolchain

LAYOUTS = ("scan", "table", "lists")


@pytest.mark.parametrize("layout", LAYOUTS)
@pytest.mark.parametrize("name", stores.INDEXES)
def test_an_index_on_the_host(tmp_path, name, layout):
    index = stores.INDEXES[name](np.random.default_rng(1))
    with stores.forced(layout, seed=len(name)):
        assert export_c(index, tmp_path, flash="1MB", n_vectors=16 if "long" in name else 200).layout == layout
    done = toolchain.on_host(tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize("name", stores.PERCEPTRONS)
def test_a_perceptron_on_the_host(tmp_path, name):
    export_c(stores.PERCEPTRONS[name](np.random.default_rng(1)), tmp_path)
    done = toolchain.on_host(tmp_path)
    assert (done.returncode, done.stderr) == (0, "")


@pytest.mark.parametrize(
    "name, layout",
    [
        ("symbols", "table"),
        ("wide", "lists"),
        ("texts", "scan"),
        ("barcodes", "lists"),
        ("long symbols", "table"),
        ("tags", "lists"),
        ("phase", "perceptron"),
        ("own keys", "perceptron"),
    ],
)
def test_on_a_cortex_m3_with_the_stated_sizes(tmp_path, name, layout):
    with stores.forced(layout):
        stated = export_c((stores.INDEXES | stores.PERCEPTRONS)[name](np.random.default_rng(2)), tmp_path)
    assert toolchain.on_board(tmp_path).returncode == 0
    flash, static_ram = toolchain.linked_sizes(tmp_path)
    assert stated.flash_bytes == pytest.approx(flash, rel=0.02, abs=200)
    assert static_ram == 0
    assert toolchain.deepest_stack(tmp_path) <= stated.ram_bytes <= 2000


@pytest.mark.parametrize("run", [toolchain.on_host, toolchain.on_board])
def test_the_selftest_fails_on_another_model(tmp_path, run):
    for seed, folder in enumerate([tmp_path, tmp_path / "other"]):
        export_c(stores.bits(np.random.default_rng(seed), 20, 36), folder)
    (tmp_path / "other/model.c").replace(tmp_path / "model.c")
    assert run(tmp_path).returncode == 1


def test_two_models_link_together(tmp_path):
    export_c(Identifier(["GGG", "AAA", "CCC", "TTT"], list("gact")), tmp_path / "bases", prefix="base")
    export_c(Identifier.from_bits(np.array([[0xF0], [0x00]], np.uint8), [7, 8]), tmp_path / "tags", prefix="tag")
    (tmp_path / "main.c").write_text(r"""
        #include <stdio.h>
        #include "bases/model.h"
        #include "tags/model.h"
        int main(void) {
            const tag_symbol seen[TAG_QUERY_LENGTH] = {0x70}, far[TAG_QUERY_LENGTH] = {0x0F};
            const base_answer base = base_identify("AGA", 1, 1);
            printf("%s %d %d ", base.id, (int)base.distance, base_identify("AGA", 1, 2).status == BASE_AMBIGUOUS);
            printf("%d %d", (int)tag_identify(seen, 1, 1).id, tag_identify(far, 1, 1).status == TAG_NONE);
            return 0;
        }
    """)
    sources = [tmp_path / name for name in ("main.c", "bases/model.c", "tags/model.c")]
    assert toolchain.on_host(tmp_path, *sources).stdout == "a 1 1 7 1"


@pytest.mark.parametrize(
    "make, call",
    [
        (lambda rng: stores.bits(rng, 5, 12), "model_identify(query, 12, 1)"),
        (lambda rng: stores.perceptron(rng, 5, 9, 32), "model_predict(query)"),
    ],
)
def test_a_query_that_python_refuses_is_invalid(tmp_path, make, call):
    export_c(make(np.random.default_rng(0)), tmp_path)
    (tmp_path / "main.c").write_text(f"""
        #include "model.h"
        int main(void) {{
            const model_symbol query[MODEL_QUERY_LENGTH] = {{0, 33}};
            return {call}.status != MODEL_INVALID;
        }}
    """)
    assert toolchain.on_host(tmp_path, tmp_path / "main.c", tmp_path / "model.c").returncode == 0
