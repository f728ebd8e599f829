"""The last stage: comparing rendered files with `out/`, and writing them there."""
