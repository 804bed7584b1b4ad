(import (scheme base) (scheme cxr) (srfi 64))

(test-begin "pairs and lists")

(test-equal '(2 3 (5)) (list (cadr '(1 2)) (caadr '(1 (3))) (cddddr '(1 2 3 4 5))))
(test-equal '(#t #f #f) (map list? '((1) (1 . 2) #0=(1 . #0#))))
(test-equal '(() 1 (1 2 3 . 4)) (list (append) (append '() 1) (append '(1) '() '(2 3) 4)))
(test-assert (let ((tail (list 2))) (eq? tail (cdr (append '(1) tail)))))
(test-equal '(3 2 1) (reverse '(1 2 3)))
(test-equal '((c) b) (list (list-tail '(a b c) 2) (list-ref '(a b c) 1)))
(test-equal '(x y) (let ((items (make-list 2 'x))) (list-set! items 1 'y) items))
(test-equal '(1 2 . 3) (list-copy '(1 2 . 3)))
(test-equal '((b) #f (1) (1.) ((a))) (list (memq 'b '(a b)) (memq 'c '(a b)) (memv 1 '(1. 1)) (memv 1. '(1 1.)) (member '(a) '(1 (a)))))
(test-equal '(3 4) (member 2 '(1 2 3 4) <))
(test-equal '((b 2) (1 y) ("k") (2. z)) (list (assq 'b '((a 1) (b 2))) (assv 1 '((1. x) (1 y))) (assoc "k" '(("k"))) (assoc 2 '((2. z)) =)))
(test-equal 1100000 (length (reverse (append (make-list 1099999 0) '(1)))))

(test-end)
