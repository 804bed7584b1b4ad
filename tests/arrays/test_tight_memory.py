"""Fusion and storing never make a program need more of the device's memory."""

PROGRAM = """
(define (ones) (array-force (array-fill 25000 (->f32 1))))
(define large (array-map - (array-iota 1000000)))
(write (list (array-sum (do ((k 0 (+ k 1)) (total (ones) (array-map + total (ones)))) ((= k 15) total)))
             (array-ref large 5)
             (array->list (array-generate 2 (lambda (i) (array-ref large (+ i 7)))))))
(guard (e (#t (write (error-object-message e)))) (array-force large))
"""


def test_long_chains_are_cut_and_large_arrays_are_read_in_place(command):
    shown = command("-e", PROGRAM, env={"SCHEMECU_MEMORY_LIMIT": "1M"}).stdout
    assert shown.startswith('(400000.0 -5 (-7 -8))"out of device memory')
