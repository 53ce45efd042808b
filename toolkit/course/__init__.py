"""The notebooks as a course: handed out, put on static pages, and graded."""
