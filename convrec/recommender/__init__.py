"""Evidence, prior, belief and lists, as batched tensor code for CPU and CUDA."""
