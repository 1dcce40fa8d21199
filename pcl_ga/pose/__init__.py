"""Where a known object lies: models, proposals, alignment and verification."""
