(import (scheme r5rs) (srfi 64))

(test-begin "the fifth report's names")

(test-equal '(0.5 1/2) (list (exact->inexact 1/2) (inexact->exact 0.5)))
(test-equal 3 (eval '(+ 1 (force (delay 2))) (scheme-report-environment 5)))
(test-equal 1 (eval '(let ((x 1)) x) (null-environment 5)))

(test-end)
