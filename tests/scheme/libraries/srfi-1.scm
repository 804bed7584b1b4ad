(import (scheme base) (srfi 1) (srfi 64))

(test-begin "SRFI 1")

(define-syntax all-values
  (syntax-rules () ((_ form) (call-with-values (lambda () form) list))))


(test-equal '((1 . 2) (1 2 . 3) (0 1 4) (0 1 2) (1. 1.5)) (list (xcons 2 1) (cons* 1 2 3) (list-tabulate 3 square) (iota 3) (iota 2 1 .5)))
(test-equal '((#t #f #f) (#f #t #f) (#f #f #t))
  (map (lambda (x) (list (proper-list? x) (dotted-list? x) (circular-list? x))) (list '(1) '(1 . 2) (circular-list 1 2))))
(test-equal '(#t #f #t #f 2) (list (list= = '(1 2) '(1. 2.)) (list= = '(1) '(1) '()) (null-list? '()) (length+ (circular-list 1)) (length+ '(a b))))
(test-equal '(0 1 2 3 9 11) (map (lambda (pick) (pick (iota 12))) (list first second third fourth tenth last)))
(test-equal '((1 2) (3 . d) (2 3 . d) (1) (3 . d))
  (append (map (lambda (part) (part '(1 2 3 . d) 2)) (list take drop take-right drop-right)) (list (last-pair '(1 2 3 . d)))))
(test-equal '((0) (1 2)) (all-values (split-at! (iota 3) 1)))
(test-equal '(0 1 0 . x) (let ((front (iota 2))) (append! '() front '() (iota 1) 'x) front))
(test-equal '((1 2 3) (1 2 3) ((1 a) (2 b))) (list (concatenate '((1) (2 3))) (append-reverse '(2 1) '(3)) (zip '(1 2 3) '(a b))))
(test-equal '((1 2) (a b)) (all-values (unzip2 '((1 a) (2 b)))))

(test-equal '((2 1) (1 2) (2 b 1 a) (1 a 2 b))
  (list (fold cons '() '(1 2)) (fold-right cons '() '(1 2)) (fold cons* '() '(1 2) '(a b)) (fold-right cons* '() '(1 2) '(a b c))))
(test-equal '(2 0 (1 2 3)) (list (reduce - 0 '(1 2 3)) (reduce - 0 '()) (reduce-right append '() '((1) (2) (3)))))
(test-equal '(2 1 0) (pair-fold (lambda (pair tail) (set-cdr! pair tail) pair) '() (iota 3)))
(test-equal '((a b) (b)) (pair-fold-right cons '() '(a b)))
(test-equal '((1 2 . end) (2 1)) (list (unfold null? car cdr '(1 2) (lambda (_) 'end)) (unfold-right null? car cdr '(1 2))))
(test-equal '((1 a 2 b) (4) (0 -1) 2) (list (append-map list '(1 2) '(a b)) (filter-map (lambda (x) (and (even? x) (* x x))) '(1 2))
                                           (map! - (iota 2)) (count < '(1 5 2) '(2 2 3))))

(test-equal '((0 2) (1 3)) (list (filter even? (iota 4)) (remove even? (iota 4))))
(test-equal '(((0 2) (1)) ((0) (1 2)) ((0) (1 2)))
  (list (all-values (partition even? (iota 3))) (all-values (span even? (iota 3))) (all-values (break odd? (iota 3)))))
(test-equal '(2 #f (2 3) (1) (2 3)) (list (find even? '(1 2)) (find even? '(1)) (find-tail even? '(1 2 3)) (take-while odd? '(1 2 3)) (drop-while odd? '(1 2 3))))
(test-equal '(#f 3 #t 6 #f 1 1) (list (any odd? '()) (any + '(1) '(2)) (every odd? '()) (every + '(1 2) (circular-list 4)) (every odd? '(1 2 3))
                                     (list-index even? '(1 2)) (list-index = '(1 2) '(0 2))))
(test-equal '((2) (1 2) ("a" b) (3 1)) (list (delete "a" '("a" 2)) (delete 2 '(1 2 3) <) (delete-duplicates '("a" b "a" b)) (delete-duplicates '(3 4 1 2) <)))
(test-equal '((b . 2)) (alist-delete 'a (alist-copy (alist-cons 'a 1 '((b . 2))))))

(test-equal '(#t #f #t) (list (lset<= eq? '(a) '(a b) '(b c a)) (lset<= eq? '(a z) '(a)) (lset= eq? '(a b) '(b a a))))
(test-equal '((d c a b) (d c a b) (b) (a) (a c))
  (list (lset-adjoin eq? '(a b) 'c 'a 'd) (lset-union eq? '(a b) '(c a d)) (lset-intersection eq? '(a b) '(b c))
        (lset-difference eq? '(a b) '(b c)) (lset-xor eq? '(a b) '(b c))))
(test-equal '((a) (b)) (all-values (lset-diff+intersection eq? '(a b) '(b c))))
(test-error (take '(1) 2))
(test-error (filter odd? '(1 . 2)))

(test-end)
