"""Bytes, text, trees and positions. Nothing here knows about dtypes."""
