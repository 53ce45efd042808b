"""Results as pictures, HTML and text. Nothing here simulates."""
