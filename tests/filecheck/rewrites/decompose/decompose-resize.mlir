// RUN: npuc-opt %s -p 'decompose-resize{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.resize
// CHECK: nn.resize
// CHECK: func.return
func.func @matches(%0: tensor<1x2x2x3xf32>) -> (tensor<1x2x8x6xf32>) {
  %1 = nn.constant <[1.0, 1.0, 4.0, 2.0] : tensor<4xf32>>
  %2 = nn.resize %0, _, %1 : (tensor<1x2x2x3xf32>, tensor<4xf32>) -> tensor<1x2x8x6xf32>
  func.return %2 : tensor<1x2x8x6xf32>
}

// CHECK-LABEL: @bilinear(
// CHECK: nn.resize
// WHY: 'bilinear' {{.*}}: it does not just repeat cells
func.func @bilinear(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x16x16xf32>) {
  %1 = nn.constant <[1.0, 1.0, 4.0, 4.0] : tensor<4xf32>>
  %2 = nn.resize %0, _, %1 mode = "linear" : (tensor<1x2x4x4xf32>, tensor<4xf32>) -> tensor<1x2x16x16xf32> loc("bilinear")
  func.return %2 : tensor<1x2x16x16xf32>
}

// CHECK-LABEL: @threefold(
// CHECK: nn.resize
// WHY: 'threefold' {{.*}}: the factors are not powers of two beyond 2
func.func @threefold(%0: tensor<1x2x4x4xf32>) -> (tensor<1x2x12x12xf32>) {
  %1 = nn.constant <[1.0, 1.0, 3.0, 3.0] : tensor<4xf32>>
  %2 = nn.resize %0, _, %1 : (tensor<1x2x4x4xf32>, tensor<4xf32>) -> tensor<1x2x12x12xf32> loc("threefold")
  func.return %2 : tensor<1x2x12x12xf32>
}
