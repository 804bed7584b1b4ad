;; Conway's game of life on a torus, as a stencil: schemecu examples/life.scm [GENERATIONS]

(define generations (if (pair? (cdr (command-line))) (string->number (cadr (command-line))) 120))
(define height 24)
(define width 64)

(define (step world)
  (array-stencil (lambda (at)
                   (let* ((alive (lambda (dy dx) (if (at dy dx) 1 0)))
                          (neighbours (+ (alive -1 -1) (alive -1 0) (alive -1 1)
                                         (alive 0 -1)               (alive 0 1)
                                         (alive 1 -1)  (alive 1 0)  (alive 1 1))))
                     (or (= neighbours 3) (and (= neighbours 2) (at 0 0)))))
                 'wrap world))

(define (show world)
  (for-each (lambda (row)
              (write-string (list->string (map (lambda (alive) (if alive #\# #\.)) row)))
              (newline))
            (array->list world))
  (display (array-sum world))
  (display " cells are alive\n"))

(define soup (array-map < (array-random 7 (list height width)) 0.35))

(do ((generation 0 (+ generation 1))
     (world soup (step world)))
    ((= generation generations) (show world)))
;; => <lines>
;; => 187 cells are alive
