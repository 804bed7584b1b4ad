"""What compiled code needs while it runs. A cached program loads this and no more of the evaluator."""
