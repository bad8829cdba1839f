//! What a provider's error means.
