;; Forms that change where the launches in their body go, or time them.

;; Runs THUNK with VALUE in force. SWAP! puts a value in force, and returns the one that was.
(define (call-with-swapped swap! value thunk)
  (define (exchange!) (set! value (swap! value)))
  (dynamic-wind exchange! thunk exchange!))

(define-syntax with-cuda-stream
  (syntax-rules ()
    ((_ stream form more ...) (call-with-swapped swap-stream! stream (lambda () form more ...)))))

(define-syntax cuda-graph
  (syntax-rules ()
    ((_ form ...)
     (let ((recording (make-recording)))
       (dynamic-wind (lambda () (watch-plain-vectors! recording))
                     (lambda () (call-with-swapped swap-recording! recording (lambda () form ... #t)))
                     (lambda () (release-plain-vectors! recording)))
       (recording->thunk recording)))))

(define-syntax gpu-time
  (syntax-rules ()
    ((_) (gpu-time #t))
    ((_ form ...)
     (let ((start (idle-seconds)))
       (call-with-values (lambda () form ...) force-arrays)
       (- (idle-seconds) start)))))
