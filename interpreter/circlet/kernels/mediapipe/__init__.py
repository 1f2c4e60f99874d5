"""The custom operators of MediaPipe's models."""
