"""What every model stands on: the choice of kernels, threads, the synapse table and accounting."""
