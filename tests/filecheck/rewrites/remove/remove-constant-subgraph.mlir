// RUN: npuc-opt %s -p 'remove-constant-subgraph{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @chain(
// CHECK-NEXT: nn.constant <[-1.0, 4.0] :
// CHECK-NEXT: func.return
func.func @chain() -> tensor<2xf32> {
  %c = nn.constant <[-1.0, 2.0] : tensor<2xf32>>
  %y = nn.relu %c : (tensor<2xf32>) -> tensor<2xf32>
  %z = nn.add %y, %c : (tensor<2xf32>, tensor<2xf32>) -> tensor<2xf32>
  func.return %z : tensor<2xf32>
}

// CHECK-LABEL: @outer_product(
// CHECK: nn.mul 
// WHY: 'outer_product' {{.*}}: the model would grow by 15872 bytes
func.func @outer_product() -> tensor<64x64xf32> {
  %a = nn.constant <1.0 : tensor<64x1xf32>>
  %b = nn.constant <2.0 : tensor<64xf32>>
  %y = nn.mul %a, %b : (tensor<64x1xf32>, tensor<64xf32>) -> tensor<64x64xf32> loc("outer_product")
  func.return %y : tensor<64x64xf32>
}

// CHECK-LABEL: @tied_weights(
// CHECK: nn.transpose 
// WHY: 'tied_weights' {{.*}}: the model would grow by 16384 bytes
func.func @tied_weights() -> (tensor<64x64xf32>, tensor<64x64xf32>) {
  %w = nn.constant <1.0 : tensor<64x64xf32>>
  %y = nn.transpose %w : (tensor<64x64xf32>) -> tensor<64x64xf32> loc("tied_weights")
  func.return %w, %y : tensor<64x64xf32>, tensor<64x64xf32>
}

// CHECK-LABEL: @runtime_operand(
// CHECK: nn.add 
// WHY: 'runtime_operand' {{.*}}: an operand is not a constant
func.func @runtime_operand(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %c = nn.constant <[5.0, 6.0] : tensor<2xf32>>
  %y = nn.add %c, %x : (tensor<2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32> loc("runtime_operand")
  func.return %y : tensor<2x2xf32>
}

// CHECK-LABEL: @narrow_weight(
// CHECK: nn.cast
func.func @narrow_weight() -> tensor<2x2xf32> {
  %w = nn.constant <[[1, 2], [3, 4]] : tensor<2x2xi8>>
  %y = nn.cast %w to = f32 : (tensor<2x2xi8>) -> tensor<2x2xf32>
  func.return %y : tensor<2x2xf32>
}
