"""Drop-in forms of the helpers of other libraries: `gsplat`, `nemo` and `vila`."""
