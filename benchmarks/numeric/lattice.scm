;; A D2Q9 lattice-Boltzmann step on a periodic square, in f32: in Scheme with all its checks, and in CUDA-C.

(define (stepper cx cy weight)
  (lambda (from to n omega)
    (parallel-for ((y 0 n) (x 0 n))
      (define (f q) (array-ref from q (modulo (- y (cy q)) n) (modulo (- x (cx q)) n)))
      (define (moment c) (do ((q 0 (+ q 1)) (sum 0.0 (+ sum (* (c q) (f q))))) ((= q 9) sum)))
      (let* ((density (moment (lambda (q) 1)))
             (ux (/ (moment cx) density))
             (uy (/ (moment cy) density)))
        (do ((q 0 (+ q 1))) ((= q 9))
          (let* ((cu (* 3 (+ (* (cx q) ux) (* (cy q) uy))))
                 (settled (* (weight q) density (+ 1 cu (* 0.5 cu cu) (* -1.5 (+ (square ux) (square uy)))))))
            (array-set! to q y x (+ (f q) (* omega (- settled (f q)))))))))))

;; The lattice is known when this is compiled, as it is to the CUDA-C.
(define step-by-case!
  (stepper (lambda (q) (case q ((1 5 8) 1) ((3 6 7) -1) (else 0)))
           (lambda (q) (case q ((2 5 6) 1) ((4 7 8) -1) (else 0)))
           (lambda (q) (case q ((0) 4/9) ((1 2 3 4) 1/9) (else 1/36)))))

;; This reads it from vectors.
(define (table v) (lambda (q) (vector-ref v q)))
(define weight (table (f32vector 4/9 1/9 1/9 1/9 1/9 1/36 1/36 1/36 1/36)))
(define step-by-table!
  (stepper (table (s32vector 0 1 0 -1 0 1 -1 -1 1)) (table (s32vector 0 0 1 0 -1 1 1 -1 -1)) weight))

(define-cuda-kernel (step-in-c! (from (in f32 size)) (to (out f32 size)) (n int) (omega float))
  (threads n n)
  (block 128 2)
  "constexpr int cx[] = {0, 1, 0, -1, 0, 1, -1, -1, 1}, cy[] = {0, 0, 1, 0, -1, 1, 1, -1, -1};
   constexpr float weight[] = {4.f/9, 1.f/9, 1.f/9, 1.f/9, 1.f/9, 1.f/36, 1.f/36, 1.f/36, 1.f/36};
   const int x = blockIdx.x * blockDim.x + threadIdx.x, y = blockIdx.y * blockDim.y + threadIdx.y;
   if (x >= n || y >= n) return;
   const auto wrap = [=](int i) { return i < 0 ? i + n : i >= n ? i - n : i; };
   float f[9], density = 0, ux = 0, uy = 0;
   #pragma unroll
   for (int q = 0; q < 9; q++) {
     f[q] = __ldg(from + (q * n + wrap(y - cy[q])) * n + wrap(x - cx[q]));
     density += f[q], ux += cx[q] * f[q], uy += cy[q] * f[q];
   }
   ux /= density, uy /= density;
   #pragma unroll
   for (int q = 0; q < 9; q++) {
     const float cu = 3 * (cx[q] * ux + cy[q] * uy);
     const float settled = weight[q] * density * (1 + cu + 0.5f * cu * cu - 1.5f * (ux * ux + uy * uy));
     to[(q * n + y) * n + x] = f[q] + omega * (settled - f[q]);
   }")

;; Gives a thunk that takes twenty more steps, waits, and returns the fluid.
(define (simulation step! n)
  (define (start q y x) (->f32 (* (weight q) (+ 1 (* 0.1 (random-at q (+ (* y n) x)))))))
  (let ((fluid (array->mutable (array-generate (list 9 n n) start)))
        (spare (make-mutable-array 'f32 (list 9 n n))))
    (lambda ()
      (do ((turn 0 (+ turn 1))) ((= turn 10))
        (step! fluid spare n 1.2)
        (step! spare fluid n 1.2))
      (device-synchronize)
      fluid)))
