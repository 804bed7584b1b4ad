"""No module imports itself by way of others, even inside a function. `make lint` checks the layers."""

import subprocess
import sys
from graphlib import TopologicalSorter

import pytest


def test_there_is_no_cycle():
    grimp = pytest.importorskip("grimp")
    graph = grimp.build_graph("schemecu", exclude_type_checking_imports=True, cache_dir=None)
    imports = {module: graph.find_modules_directly_imported_by(module) for module in graph.modules}
    order = list(TopologicalSorter(imports).static_order())
    assert order.index("schemecu.values.errors") < order.index("schemecu.arrays.array")


def test_regular_arrays_do_not_load_flattening():
    program = (
        "import sys; from schemecu.scheme.toplevel import TopLevel;"
        "TopLevel().evaluate('(array-shape (array-iota 3))', '<test>');"
        "print('schemecu.arrays.primitives' in sys.modules, 'schemecu.arrays.nested' in sys.modules)"
    )
    # The first run may have to build the library, which looks at all its modules.
    runs = [subprocess.run([sys.executable, "-c", program], capture_output=True, text=True) for _ in range(2)]
    assert runs[-1].stdout == "True False\n"
