Checks:
  - bugprone-*
  - cert-*
  - clang-analyzer-*
  - misc-*
  - performance-*
  - portability-*
  # C has few types to tell parameters apart with.
  - -bugprone-easily-swappable-parameters
  # It objects to every mask and shift with a plain literal.
  - -bugprone-signed-bitwise
  # It asks for Annex K, which wasi-libc lacks.
  - -clang-analyzer-security.insecureAPI.DeprecatedOrUnsafeBufferHandling
  # The point of corral.h is to be the one include.
  - -misc-include-cleaner
  # JSON and schemas are trees.
  - -misc-no-recursion
WarningsAsErrors: "*"
HeaderFilterRegex: ".*"
