"""Readers of file formats. Each turns an `OpenFile` into sections, and notes on it whatever it leaves out."""
