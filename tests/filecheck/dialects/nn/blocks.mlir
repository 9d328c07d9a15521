// RUN: %roundtrip | filecheck %s
// RUN: %generic-roundtrip | filecheck %s

// CHECK-LABEL: @depth_to_space(
// CHECK: nn.depth_to_space %a blocksize = 2 mode = "CRD" : (tensor<?x8x2x3xf32>) -> tensor<?x2x4x6xf32>
func.func @depth_to_space(%a: tensor<?x8x2x3xf32>) -> tensor<?x2x4x6xf32> {
  %y = nn.depth_to_space %a blocksize = 2 mode = "CRD" : (tensor<?x8x2x3xf32>) -> tensor<?x2x4x6xf32>
  func.return %y : tensor<?x2x4x6xf32>
}

// CHECK-LABEL: @space_to_depth(
// CHECK: nn.space_to_depth %a blocksize = 2 : (tensor<?x2x4x6xf32>) -> tensor<?x8x2x3xf32>
func.func @space_to_depth(%a: tensor<?x2x4x6xf32>) -> tensor<?x8x2x3xf32> {
  %y = nn.space_to_depth %a blocksize = 2 : (tensor<?x2x4x6xf32>) -> tensor<?x8x2x3xf32>
  func.return %y : tensor<?x8x2x3xf32>
}
