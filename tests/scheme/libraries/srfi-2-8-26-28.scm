(import (scheme base) (srfi 2) (srfi 8) (srfi 26) (srfi 28) (srfi 64))

(test-begin "SRFI 2, 8, 26 and 28")

(test-equal '(#t 1 4 #f) (list (and-let* ()) (and-let* ((x 1))) (and-let* ((x 2) ((even? x)) x) (* x x)) (and-let* ((x #f) ((car x))) 1)))
(test-equal '(1 (2 3)) (receive (head . tail) (values 1 2 3) (list head tail)))
(test-equal '((1 2 3 4) (1 2 3) (1)) (list ((cut list 1 <> 3 <>) 2 4) ((cute list 1 <...>) 2 3) ((cut <> 1) list)))
(test-equal '((2) (1))
  (let* ((x 1) (late (cut list x)) (early (cute list x)))
    (set! x 2)
    (list (late) (early))))
(test-equal "a \"b\" ~\n" (format "~a ~s ~~~%" "a" "b"))
(test-error (format "~a"))
(test-error (format "~q" 1))

(test-end)
