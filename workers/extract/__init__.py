"""What a page says about itself. Everything here is pure: bytes in, a finding out."""
