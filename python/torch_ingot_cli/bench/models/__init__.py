"""The suite's models, with random weights. Each is a function from a Setting to a Task, and is cut down beside a CPU.

They import transformers themselves, so that other rows neither need it nor wait for it.
"""
