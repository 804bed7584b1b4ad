(define (each-cast rows type) (array-map (lambda (row) (array-cast row type)) rows))

(define (split-by-scan elements lengths)
  (let ((shortest (array-fold min 0 lengths))
        (longest (array-fold max 0 lengths))
        (total (array-sum lengths))
        (count (car (array-shape elements))))
    (check-that (>= shortest 0) "array-split: the length {} is negative" shortest)
    (check-that (and (<= longest count) (= total count))
           "array-split: the lengths add up to {}, but there are {} values" total count)
    (array-map (lambda (end size) (array-slice elements (- end size) end))
               (array-scan + 0 lengths)
               lengths)))

(define (stack-if-alike rows)
  (let* ((all (flat rows))
         (unlike (array-sum (array-map (lambda (row) (if (same-shapes? row (array-ref all 0)) 0 1)) all))))
    (when (positive? unlike)
      (error "array-stack: the shapes of the rows disagree; the number unlike the first is" unlike))
    (stack-alike rows)))

(define (stack-from-within rows) (array-stack (array-map array-stack rows)))

(define (flat a) (array-reshape a (array-size a)))

(define (filter-by-flags keep? a)
  (let* ((all (flat a))
         (flags (array-force (array-map (lambda (x) (if (keep? x) #t #f)) all))))
    (array-gather all (array-filter (lambda (i) (array-ref flags i)) (array-iota (array-size all))))))

;;; Along the innermost axis of nested arrays, and along the last axis of a regular one.

(define (flattened-fold op init a) (array-fold-all op init (array-flatten a)))
(define (each-fold op init rows) (array-map (lambda (row) (array-fold op init row)) rows))
(define (each-scan op init rows) (array-map (lambda (row) (array-scan op init row)) rows))
(define (each-prescan op init rows) (array-map (lambda (row) (array-prescan op init row)) rows))
(define (each-fold-left op init rows) (array-map (lambda (row) (array-fold-left op init row)) rows))
(define (each-scan-left op init rows) (array-map (lambda (row) (array-scan-left op init row)) rows))
(define (each-sum rows) (array-map (lambda (row) (array-sum row -1)) rows))
(define (each-sort rows) (array-map array-sort rows))
(define (each-sort-indices rows) (array-map array-sort-indices rows))

(define (shaped-as a rows) (array-reshape (array-flatten rows) (array-shape a)))
(define (last-axis-scan op init a) (shaped-as a (each-scan op init (last-axis-rows a))))
(define (last-axis-prescan op init a) (shaped-as a (each-prescan op init (last-axis-rows a))))
(define (last-axis-scan-left op init a) (shaped-as a (each-scan-left op init (last-axis-rows a))))
(define (last-axis-sort a) (shaped-as a (each-sort (last-axis-rows a))))
(define (last-axis-sort-indices a) (shaped-as a (each-sort-indices (last-axis-rows a))))

;;; For an operator that one thread cannot run, such as one on arrays: a level for each halving.

(define (combine-neighbours op a)
  (let ((n (array-size a)))
    (array-generate (quotient (+ n 1) 2)
                    (lambda (i)
                      (if (< (+ i i 1) n)
                          (op (array-ref a (+ i i)) (array-ref a (+ i i 1)))
                          (array-ref a (+ i i)))))))

(define (reduce-by-halves op a)
  (if (= (array-size a) 1)
      (array-ref a 0)
      (reduce-by-halves op (combine-neighbours op a))))

;; The last is grouped as `reduce-by-halves` groups it.
(define (running-totals op a)
  (let ((n (array-size a)))
    (if (<= n 1)
        a
        (let ((totals (running-totals op (combine-neighbours op a))))
          (array-generate n
                          (lambda (i)
                            (cond ((or (odd? i) (= i (- n 1))) (array-ref totals (quotient i 2)))
                                  ((zero? i) (array-ref a 0))
                                  (else (op (array-ref totals (- (quotient i 2) 1)) (array-ref a i))))))))))

(define (running-states op init a) (array-map (lambda (total) (op init total)) (running-totals op a)))

;;; The test of such an operator, which is made in f64. See schemecu/arrays/operators/comparison.py for drifts.
;;; WHO, the operation's name, is #f if the operator is known to be associative.

(define (drift-of-arrays a b rounding)
  (array-fold max
              (if (same-shapes? a b) 0.0 +inf.0)
              (array-generate (min (array-size a) (array-size b))
                              (lambda (i) (drift (array-ref (flat a) i) (array-ref (flat b) i) rounding)))))

(define (rounding-slack-of-arrays a) (array-fold-all max 0.0 (array-map rounding-slack a)))

(define (step-drift before in-order regrouped)
  (drift in-order regrouped (max (rounding-slack before) (rounding-slack in-order))))

;; If each state follows from the one before it, all are those of going from left to right.
(define (drift-of-states op init a)
  (let ((states (running-states op init a)))
    (array-sum (array-generate (array-size a)
                               (lambda (i)
                                 (let ((before (if (zero? i) init (array-ref states (- i 1)))))
                                   (step-drift before (op before (array-ref a i)) (array-ref states i))))))))

(define (states-fit? a total)
  (<= (* (array-size a) (bulk total))
      (max (quotient 1048576 (max (lane-count) 1))
           (array-sum (array-map (lambda (x) (+ (* 4 (bulk x)) 64)) a)))))

;; A row that may not be regrouped goes in order, which takes launches for each element. So it must be short.
(define (short? a) (<= (array-size a) 4096))

(define (may-regroup? who op init a result)
  (let ((passes? (<= (drift-of-states op (widened init) (widened a)) (allowed-drift result (array-size a)))))
    (require-associative who (or passes? (short? a)))
    passes?))

;; The test gives OP its own results. Left as code, their branches would multiply at each application.
(define (testable who op)
  (if who (lambda (a b) (stored-if-branching (lambda () (op a b)))) op))

(define (halving-fold who operator init a)
  (if (zero? (array-size a))
      init
      (let* ((all (flat a))
             (op (testable who operator))
             (total (op init (reduce-by-halves op all))))
        (if (or (not who)
                (if (states-fit? all total)
                    (may-regroup? who op init all total)
                    (begin (require-testable who (short? all) (array-size all)) #f)))
            total
            (halving-fold-left op init all)))))

(define (halving-scan who operator init a)
  (let* ((op (testable who operator))
         (states (running-states op init a)))
    (if (or (not who) (may-regroup? who op init a states))
        states
        (halving-scan-left op init a))))

(define (shifted init totals)
  (array-generate (array-size totals) (lambda (i) (if (zero? i) init (array-ref totals (- i 1))))))

(define (halving-prescan who op init a) (shifted init (halving-scan who op init a)))

;; For an operator that does more with an element than with its state, and so may be unable to take a total for one.
(define (wary-fold who op init a)
  (if (short? a) (halving-fold-left op init (flat a)) (halving-fold who op init a)))
(define (wary-scan who op init a)
  (if (short? a) (halving-scan-left op init a) (halving-scan who op init a)))
(define (wary-prescan who op init a) (shifted init (wary-scan who op init a)))

;; These go in order. They halve only to keep the recursion shallow.
(define (halving-fold-left op init a)
  (let* ((n (array-size a)) (half (quotient n 2)))
    (cond ((zero? n) init)
          ((= n 1) (op init (array-ref a 0)))
          (else (halving-fold-left op (halving-fold-left op init (array-slice a 0 half)) (array-slice a half n))))))

(define (halving-scan-left op init a)
  (let* ((n (array-size a)) (half (quotient n 2)))
    (if (<= n 1)
        (array-map (lambda (x) (op init x)) a)
        (let ((early (halving-scan-left op init (array-slice a 0 half))))
          (array-append early (halving-scan-left op (array-ref early (- half 1)) (array-slice a half n)))))))

;;; Scatters whose operator differs from lane to lane, works on arrays, or must meet the values in order.

(define (scatter-rows op base indices rows)
  (array-reshape (array-flatten (array-scatter (lambda (a b) (array-map op a b))
                                               (array-rows base)
                                               indices
                                               (array-rows rows)))
                 (array-shape base)))

(define (count-below sorted limit)
  (let search ((low 0) (high (array-size sorted)))
    (let ((middle (quotient (+ low high) 2)))
      (cond ((= low high) low)
            ((< (array-ref sorted middle) limit) (search (+ middle 1) high))
            (else (search low middle))))))

(define (scatter-by-sorting op base indices elements)
  (let* ((order (array-sort-indices (flat indices)))
         (sorted (array-gather (flat indices) order))
         (moved (array-gather (flat elements) order)))
    (array-reshape (array-generate (array-size base)
                                   (lambda (i)
                                     (let ((start (count-below sorted i)) (end (count-below sorted (+ i 1))))
                                       (fold-scattered op (array-ref (flat base) i) (array-slice moved start end)))))
                   (array-shape base))))

;;; Lists whose lengths differ from lane to lane. Where `apply` is given one, LEADING has the arguments before it.

(define (filter-by-index keep? items)
  (map (lambda (i) (list-ref items i))
       (array->list (array-filter (lambda (i) (keep? (list-ref items i))) (array-iota (length items))))))

(define (remove-by-index drop? items) (filter-by-index (lambda (x) (not (drop? x))) items))
(define (append-map-by-appending procedure . lists) (apply append (apply map procedure lists)))

(define (filter-map-by-appending procedure . lists)
  (apply append-map-by-appending (lambda items (cond ((apply procedure items) => list) (else '()))) lists))

(define (any-null? lists) (and (pair? lists) (or (null? (car lists)) (any-null? (cdr lists)))))

(define (recursive-fold procedure state . lists)
  (if (any-null? lists)
      state
      (apply recursive-fold procedure (apply procedure (append (map car lists) (list state))) (map cdr lists))))

(define (recursive-fold-right procedure initial . lists)
  (if (any-null? lists)
      initial
      (apply procedure
             (append (map car lists) (list (apply recursive-fold-right procedure initial (map cdr lists)))))))

(define (recursive-reduce procedure if-empty items)
  (if (null? items) if-empty (recursive-fold procedure (car items) (cdr items))))

(define (recursive-count test . lists)
  (apply + (apply map (lambda items (if (apply test items) 1 0)) lists)))

(define (recursive-for-each procedure . lists)
  (unless (any-null? lists)
    (apply procedure (map car lists))
    (apply recursive-for-each procedure (map cdr lists))))

(define (joined-by-halves op items)
  (let ((half (quotient (length items) 2)))
    (if (zero? half)
        (car items)
        (op (joined-by-halves op (take items half)) (joined-by-halves op (list-tail items half))))))

(define (apply-by-halves op leading items)
  (let ((all (append leading items)))
    (when (null? all) (error "array-append: expected at least 1 argument, got 0"))
    (joined-by-halves op all)))

(define (apply-append op leading items)
  (append (apply append leading) (if (null? items) '() (joined-by-halves append items))))

(define (apply-ragged-array op leading items) (array-of-items (append leading items)))
