"""Programs at the edges of the tier, which must end as they do without it."""

import pytest

PARAMETERS = " ".join(f"p{number}" for number in range(30))
PROGRAMS = {
    "a box of Gambit's is not that of a shared variable": """
        (import (gambit))
        (do ((i 0 (+ i 1)) (made '() (cons (box i) made))) ((= i 3) (write (map unbox made))))""",
    "a stored procedure has more parameters than an unknown call can pass": f"""
        (define (wide n {PARAMETERS})
          (if (= n 0) (list p0 p29) (cons n ((vector-ref table 0) (- n 1) {PARAMETERS}))))
        (define table (vector wide (lambda (x) x)))
        (do ((i 0 (+ i 1))) ((= i 3)) ((vector-ref table 1) i))
        (write (apply wide 2 (make-list 30 7)))""",
}


@pytest.mark.parametrize("name", PROGRAMS)
def test_the_same_output(name, command):
    native, python = (
        command("-e", PROGRAMS[name], env={"SCHEMECU_NATIVE": mode}) for mode in ("eager", "off")
    )
    assert (native.returncode, native.stdout, native.stderr) == (0, python.stdout, "")
