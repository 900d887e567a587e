"""An attempt as steps, each with how it went, and what got it past its errors."""
