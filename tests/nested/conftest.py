from pathlib import Path

import pytest

MODEL = Path(__file__).with_name("model.sld")


@pytest.fixture(scope="module")
def model():
    """A top level whose array operations are those of model.scm."""
    from schemecu.scheme.toplevel import TopLevel

    top = TopLevel()
    top.evaluate(f"(begin) {MODEL.read_text()} (import (model))", str(MODEL))
    return top


@pytest.fixture
def agree(scheme, model):
    """Checks that some text has the same value on the device as in the model."""
    from schemecu.scheme.printer import written

    def check(text, given=""):
        program = f"{given} (let ((a {text})) (if (array? a) (array->list a) a))"
        assert scheme(program) == written(model.evaluate(program, "<model>")), text

    return check
