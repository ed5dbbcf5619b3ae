"""Models as ONNX graphs. `export.py` joins the parts."""
