"""What "auto" learns from a survey before a large render: foci, and each pixel's samples.

The survey depends on the scene, the integral, the size, the sampler and the batch size alone. It
has its own random numbers and stays out of the image, so what it learns cannot bias that.
"""
