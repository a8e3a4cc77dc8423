"""A small just-in-time compiler, for loops that NumPy would run in many passes.

A function under `compile_lazily` runs once in Python, on symbolic values. Each operator and each
`loop` then emits LLVM instructions, while plain Python loops are unrolled. Indices are not checked.
"""
