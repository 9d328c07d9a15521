// RUN: npuc-opt %s -p 'decompose-split{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.slice
// CHECK: nn.slice
// CHECK: func.return
func.func @matches(%0: tensor<2x5xf32>) -> (tensor<2x3xf32>, tensor<2x2xf32>) {
  %1, %2 = nn.split %0 axis = -1 num_outputs = 2 outputs = 2 : (tensor<2x5xf32>) -> (tensor<2x3xf32>, tensor<2x2xf32>)
  func.return %1, %2 : tensor<2x3xf32>, tensor<2x2xf32>
}

// CHECK-LABEL: @unknown_extent(
// CHECK: nn.split
// WHY: 'unknown_extent' {{.*}}: each piece must be static and not empty
func.func @unknown_extent(%0: tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) {
  %1, %2 = nn.split %0 outputs = 2 : (tensor<?xf32>) -> (tensor<?xf32>, tensor<?xf32>) loc("unknown_extent")
  func.return %1, %2 : tensor<?xf32>, tensor<?xf32>
}
