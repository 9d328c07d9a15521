// RUN: npuc-opt %s -p 'remove-dead-code{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @unused_chain(
// CHECK-NEXT: func.return %x
func.func @unused_chain(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %z = nn.relu %y : (tensor<2x2xf32>) -> tensor<2x2xf32>
  func.return %x : tensor<2x2xf32>
}

// CHECK-LABEL: @returned(
// CHECK: nn.relu 
// WHY: 'returned' {{.*}}: the result is used
func.func @returned(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %y = nn.relu %x : (tensor<2x2xf32>) -> tensor<2x2xf32> loc("returned")
  func.return %y : tensor<2x2xf32>
}
