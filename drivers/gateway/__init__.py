"""The one way to a model, where every call is limited, recorded and priced."""
