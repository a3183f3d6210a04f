"""The edits that rules share: cast, set a dtype, widen a stretch to float32."""
