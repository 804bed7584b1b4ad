;;; A runner: its counts, its open groups, the latest result, and what it calls when something happens.

(define-record-type test-runner
  (blank-runner)
  test-runner?
  (tally tally set-tally!)                ; an association list from result kinds to counts
  (groups open-groups set-open-groups!)   ; innermost first
  (skipped skipped set-skipped!)          ; these three are lists of specifiers
  (failing failing set-failing!)
  (chosen chosen set-chosen!)
  (result test-result-alist set-result!)
  (aux-value test-runner-aux-value test-runner-aux-value!)
  (on-test-begin test-runner-on-test-begin test-runner-on-test-begin!)
  (on-test-end test-runner-on-test-end test-runner-on-test-end!)
  (on-group-begin test-runner-on-group-begin test-runner-on-group-begin!)
  (on-group-end test-runner-on-group-end test-runner-on-group-end!)
  (on-bad-count test-runner-on-bad-count test-runner-on-bad-count!)
  (on-bad-end-name test-runner-on-bad-end-name test-runner-on-bad-end-name!)
  (on-final test-runner-on-final test-runner-on-final!))

;; A group remembers the specifiers that were in force outside it, and whether it installed the runner.
(define-record-type group
  (make-group name expected-count count outer-skipped outer-failing owns-runner?)
  group?
  (name group-name)
  (expected-count group-expected-count)
  (count group-count set-group-count!)
  (outer-skipped group-outer-skipped)
  (outer-failing group-outer-failing)
  (owns-runner? group-owns-runner?))

(define (test-runner-reset runner)
  (set-tally! runner (map (lambda (kind) (cons kind 0)) '(pass fail xpass xfail skip)))
  (for-each (lambda (clear!) (clear! runner '()))
            (list set-open-groups! set-skipped! set-failing! set-chosen! set-result!)))

(define (test-runner-null)
  (let ((runner (blank-runner)))
    (test-runner-reset runner)
    (test-runner-aux-value! runner #f)
    (for-each (lambda (set-callback!) (set-callback! runner (lambda arguments #f)))
              (list test-runner-on-test-begin! test-runner-on-test-end! test-runner-on-group-begin!
                    test-runner-on-group-end! test-runner-on-bad-count! test-runner-on-bad-end-name!
                    test-runner-on-final!))
    runner))

(define (count-of kind runner) (cdr (assq kind (tally runner))))
(define (test-runner-pass-count runner) (count-of 'pass runner))
(define (test-runner-fail-count runner) (count-of 'fail runner))
(define (test-runner-xpass-count runner) (count-of 'xpass runner))
(define (test-runner-xfail-count runner) (count-of 'xfail runner))
(define (test-runner-skip-count runner) (count-of 'skip runner))

(define (test-runner-test-name runner) (test-result-ref runner 'test-name ""))
(define (test-runner-group-stack runner) (map group-name (open-groups runner)))
(define (test-runner-group-path runner) (reverse (test-runner-group-stack runner)))

(define current-runner #f)
(define factory #f)

(define test-runner-current
  (case-lambda
    (() current-runner)
    ((runner) (set! current-runner runner))))

(define test-runner-factory
  (case-lambda
    (() (or factory test-runner-simple))
    ((make-runner) (set! factory make-runner))))

(define (test-runner-create) ((test-runner-factory)))

(define (test-runner-get)
  (or current-runner (error "there is no test runner: start the suite with test-begin")))

(define (call-with-runner runner thunk)
  (define (swap!)
    (let ((other current-runner))
      (set! current-runner runner)
      (set! runner other)))
  (dynamic-wind swap! thunk swap!))

(define-syntax test-with-runner
  (syntax-rules ()
    ((_ runner body ...) (call-with-runner runner (lambda () body ...)))))

(define (test-result-ref runner property . default)
  (cond ((assq property (test-result-alist runner)) => cdr)
        (else (and (pair? default) (car default)))))

(define (test-result-remove runner property)
  (set-result! runner (alist-delete property (test-result-alist runner))))

(define (test-result-set! runner property value)
  (test-result-remove runner property)
  (set-result! runner (cons (cons property value) (test-result-alist runner))))

(define (test-result-clear runner) (set-result! runner '()))

(define (test-result-kind . runner)
  (test-result-ref (if (pair? runner) (car runner) (test-runner-get)) 'result-kind))

(define (test-passed? . runner)
  (and (memq (apply test-result-kind runner) '(pass xpass)) #t))
