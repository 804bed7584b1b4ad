;; Many processes, under mpirun.
(define-library (schemecu mpi)
  (export mpi-rank mpi-size mpi-barrier mpi-send mpi-receive! mpi-exchange!
          mpi-broadcast mpi-allreduce mpi-scatter mpi-gather)
  (import-python "schemecu.interop.mpi"))
