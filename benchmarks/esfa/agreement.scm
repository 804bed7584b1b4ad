;; Ten seeded runs of 50,000 operations on 2^13 cells and 6 indices, against the dictionary model.
;;
;;     schemecu benchmarks/esfa/agreement.scm [SEED ...]
(import (scheme base) (scheme write) (scheme process-context) (srfi 1) (model))

(for-each (lambda (seed)
            (write (list 'seed seed 'agrees 'most-cells-used (check-against-model seed 8192 6 50000 2000)))
            (newline)
            (flush-output-port))
          (if (null? (cdr (command-line))) (iota 10 1) (map string->number (cdr (command-line)))))
