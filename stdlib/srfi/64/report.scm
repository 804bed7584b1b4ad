;;; The simple runner, which prints what went wrong and then a summary.

(define (show-line . parts)
  (for-each display parts)
  (newline))

(define (test-on-test-begin-simple runner) #f)
(define (test-on-group-end-simple runner) #f)

(define (test-on-group-begin-simple runner name count)
  (when (null? (test-runner-group-stack runner))
    (show-line "%%%% Starting test " name)))

(define (test-on-test-end-simple runner)
  (define (show-property property label)
    (let ((entry (assq property (test-result-alist runner))))
      (when entry
        (display label)
        (write (cdr entry))
        (newline))))
  (let ((kind (test-result-kind runner))
        (name (test-runner-test-name runner)))
    (when (memq kind '(fail xpass))
      (show-line (test-result-ref runner 'source-file) ":" (test-result-ref runner 'source-line) ": "
                 (if (eq? kind 'fail) "FAIL" "XPASS") (if (equal? name "") "" " ") name)
      (show-property 'source-form "  test:     ")
      (show-property 'expected-value "  expected: ")
      (show-property 'actual-value "  got:      ")
      (show-property 'actual-error "  raised:   "))))

(define (test-on-bad-count-simple runner count expected-count)
  (show-line "*** The group ran " count " tests, but test-begin announced " expected-count "."))

(define (test-on-bad-end-name-simple runner begin-name end-name)
  (error "test-end: the name is not that of the open group:" end-name begin-name))

(define (test-on-final-simple runner)
  (for-each (lambda (kind label)
              (when (positive? (count-of kind runner))
                (show-line label (count-of kind runner))))
            '(pass xfail xpass fail skip)
            '("# of expected passes      "
              "# of expected failures    "
              "# of unexpected successes "
              "# of unexpected failures  "
              "# of skipped tests        ")))

(define (test-runner-simple)
  (let ((runner (test-runner-null)))
    (test-runner-on-test-begin! runner test-on-test-begin-simple)
    (test-runner-on-test-end! runner test-on-test-end-simple)
    (test-runner-on-group-begin! runner test-on-group-begin-simple)
    (test-runner-on-group-end! runner test-on-group-end-simple)
    (test-runner-on-bad-count! runner test-on-bad-count-simple)
    (test-runner-on-bad-end-name! runner test-on-bad-end-name-simple)
    (test-runner-on-final! runner test-on-final-simple)
    runner))
