"""The Jupyter kernel, installed by its command and driven by a real client over Unix sockets."""

import base64
import io
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import pytest

pytest.importorskip("ipykernel")
jupyter_client = pytest.importorskip("jupyter_client")
Image = pytest.importorskip("PIL.Image")

EXAMPLE = Path(__file__).parents[2] / "examples" / "tour.ipynb"
TIMEOUT = 120


class Notebook:
    def __init__(self, manager, client):
        self.manager, self.client = manager, client

    def run(self, code, on_output=lambda content: None, **options):
        """The reply, and each output's content, with its kind under "output_type"."""
        outputs = []

        def collect(message):
            if message["msg_type"] not in ("status", "execute_input"):
                outputs.append(message["content"] | {"output_type": message["msg_type"]})
                on_output(outputs[-1])

        options = {"allow_stdin": False, "stop_on_error": False} | options
        reply = self.client.execute_interactive(code, output_hook=collect, timeout=TIMEOUT, **options)
        return reply["content"], outputs

    def text(self, code, **options):
        return text_of(self.run(code, **options)[1])

    def ask(self, request, *arguments):
        identifier = getattr(self.client, request)(*arguments)
        while (reply := self.client.get_shell_msg(timeout=TIMEOUT))["parent_header"]["msg_id"] != identifier:
            pass  # While it waits for the kernel to start, the client may ask several times.
        return reply["content"]


def text_of(outputs):
    parts = [each.get("text") or each.get("traceback") or each["data"]["text/plain"] for each in outputs]
    return "".join(map("".join, parts))


@pytest.fixture(scope="module")
def notebook():
    # The path of a Unix socket must be short.
    with tempfile.TemporaryDirectory() as folder:
        install = [sys.executable, "-m", "schemecu", "notebook", "--install", "--prefix", folder]
        subprocess.run(install, check=True, capture_output=True)
        manager = jupyter_client.KernelManager(
            kernel_name="schemecu", transport="ipc", ip=f"{folder}/socket", connection_file=f"{folder}/k.json"
        )
        manager.kernel_spec_manager.kernel_dirs = [f"{folder}/share/jupyter/kernels"]
        # Under pytest, ipykernel would not pass on what C prints.
        variables = {name: value for name, value in os.environ.items() if name != "PYTEST_CURRENT_TEST"}
        manager.start_kernel(cwd=folder, env=variables | {"IPYTHONDIR": folder})
        client = manager.client()
        try:
            client.start_channels()
            client.wait_for_ready(TIMEOUT)
            yield Notebook(manager, client)
        finally:
            client.stop_channels()
            manager.shutdown_kernel()


def test_a_cell_shows_its_output_and_its_last_value(notebook):
    reply, outputs = notebook.run('(define x 6) x (display "é") (* x 7)', user_expressions={"x": "x"})
    assert [each["output_type"] for each in outputs] == ["stream", "execute_result"]
    assert (text_of(outputs), outputs[1]["execution_count"]) == ("é42", reply["execution_count"])
    assert reply["user_expressions"]["x"]["data"] == {"text/plain": "6"}
    assert notebook.text("(define y 1)") == notebook.text("x", silent=True) == ""
    assert notebook.ask("kernel_info")["language_info"]["name"] == "scheme"


def test_errors_name_the_cell_and_lose_nothing(notebook):
    number = notebook.run("(define (first x)\n  (car x))")[0]["execution_count"]
    reply, [error] = notebook.run("(first 5)")
    assert (reply["status"], error["output_type"]) == ("error", "error")
    assert reply["evalue"] == f"<cell:{number}>:2:3: error: car: expected a pair, got 5"
    assert "status 3" in notebook.text("(exit 3)")
    assert notebook.text("(first '(1))") == "1"


def test_what_a_kernel_prints_is_in_its_cell(notebook):
    assert notebook.text('((cuda-lambda () (grid 1) (block 1) "printf(\\"hello\\\\n\\");")) 1') == "hello\n1"


def test_input(notebook):
    def answer(request):
        notebook.client.input("(a b)")

    assert notebook.text("(cdr (read))", allow_stdin=True, stdin_hook=answer) == "(b)"
    assert notebook.text("(read-line) (read-line)") == "#<eof>"


def test_completion_and_help(notebook):
    reply = notebook.ask("complete", '"😀" (array-ma x)', 13)
    assert reply["matches"] == ["array-map", "array-matmul", "array-max"]
    assert (reply["cursor_start"], reply["cursor_end"]) == (5, 13)
    for cursor in (3, 13):
        assert "(to-device! V)" in notebook.ask("inspect", "(to-device! vv)", cursor)["data"]["text/plain"]
    assert not notebook.ask("inspect", "nothing", 2)["found"]
    assert "(to-device! V)" in notebook.text(",help to-device!")
    assert notebook.ask("is_complete", "(define (f)") == {"status": "incomplete", "indent": "  "}
    assert notebook.ask("is_complete", "(f)") == {"status": "complete"}


@pytest.mark.parametrize("endless", ["(let again () (again))", "(spin)"], ids=["Scheme", "C"])
def test_interrupts(notebook, endless):
    notebook.run(
        '(define spin (c-lambda () void "for (volatile int i = 0;; i = 0);")) ((c-lambda () int "rand"))'
    )
    reply, _ = notebook.run(
        f'(guard (e (#t #f)) (display "started") {endless})',
        on_output=lambda content: content["output_type"] == "stream" and notebook.manager.interrupt_kernel(),
    )
    assert reply["ename"] == "KeyboardInterrupt"
    assert notebook.text("(procedure? spin)") == "#t"


def test_arrays_are_shown_as_pictures(notebook):
    def data(code):
        return notebook.run(code)[1][0]["data"]

    def pixels(code):
        return np.asarray(Image.open(io.BytesIO(base64.b64decode(data(code)["image/png"])))).tolist()

    assert pixels("(vector->array (f32vector 0 0.2 1) '(1 3))") == [[0, 51, 255]]
    assert pixels("(vector->array (s32vector -10 -8 0) '(1 3))") == [[0, 51, 255]]
    assert pixels("(vector->array (u8vector 1 2 3) '(1 1 3))") == [[[1, 2, 3]]]
    assert "(1 2)" in data("(vector->array (u8vector 1 2) '(1 2))")["text/html"]
    assert list(data("(vector->array (u8vector 1 2))")) == ["text/plain"]


def test_the_example_gives_what_it_shows(notebook):
    pytest.importorskip("nbformat").validate(example := json.loads(EXAMPLE.read_text("utf-8")))
    for cell in example["cells"]:
        if cell["cell_type"] == "code":
            reply, outputs = notebook.run("".join(cell["source"]))
            assert reply["status"] == "ok", reply
            assert [sorted(each.get("data", ())) for each in outputs] == [
                sorted(each.get("data", ())) for each in cell["outputs"]
            ]
            assert text_of(outputs) == text_of(cell["outputs"])
