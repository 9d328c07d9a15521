// RUN: npuc-opt %s -p 'decompose-rotary{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.slice
// CHECK: nn.unsqueeze
// CHECK: nn.mul
// CHECK: nn.slice
// CHECK: nn.unsqueeze
// CHECK: nn.mul
// CHECK: nn.sub
// CHECK: nn.mul
// CHECK: nn.mul
// CHECK: nn.add
// CHECK: nn.concat
// CHECK: func.return
func.func @matches(%0: tensor<1x2x3x4xf32>) -> (tensor<1x2x3x4xf32>) {
  %1 = nn.constant <[[[0.5, 0.5], [0.5, 0.5], [0.5, 0.5]]] : tensor<1x3x2xf32>>
  %2 = nn.constant <[[[0.5, 0.5], [0.5, 0.5], [0.5, 0.5]]] : tensor<1x3x2xf32>>
  %3 = nn.rotary_embedding %0, %1, %2 : (tensor<1x2x3x4xf32>, tensor<1x3x2xf32>, tensor<1x3x2xf32>) -> tensor<1x2x3x4xf32>
  func.return %3 : tensor<1x2x3x4xf32>
}

// CHECK-LABEL: @unknown_head_size(
// CHECK: nn.rotary_embedding
// WHY: 'unknown_head_size' {{.*}}: the replacement cannot be built: the head size is not known
func.func @unknown_head_size(%0: tensor<1x2x3x?xf32>) -> (tensor<1x2x3x?xf32>) {
  %1 = nn.constant <[[[0.5, 0.5], [0.5, 0.5], [0.5, 0.5]]] : tensor<1x3x2xf32>>
  %2 = nn.constant <[[[0.5, 0.5], [0.5, 0.5], [0.5, 0.5]]] : tensor<1x3x2xf32>>
  %3 = nn.rotary_embedding %0, %1, %2 : (tensor<1x2x3x?xf32>, tensor<1x3x2xf32>, tensor<1x3x2xf32>) -> tensor<1x2x3x?xf32> loc("unknown_head_size")
  func.return %3 : tensor<1x2x3x?xf32>
}
