// RUN: npuc-opt %s -p 'fuse-elementwise-chain{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @broadcast(
// CHECK-NEXT: npu.elementwise %x, %z route = "map" shape = [2, 3]
// CHECK-NEXT: ^bb0
// CHECK-NEXT: nn.mul
func.func @broadcast(%x: tensor<2x3xf32>, %z: tensor<3xf32>) -> tensor<2x3xf32> {
  %y = nn.mul %x, %z : (tensor<2x3xf32>, tensor<3xf32>) -> tensor<2x3xf32>
  func.return %y : tensor<2x3xf32>
}

// CHECK-LABEL: @open_shape(
// CHECK: nn.relu %x
// WHY: 'open_shape' {{.*}}: the shape {{.*}} is not known
func.func @open_shape(%x: tensor<?x3xf32>) -> tensor<?x3xf32> {
  %y = nn.relu %x : (tensor<?x3xf32>) -> tensor<?x3xf32> loc("open_shape")
  func.return %y : tensor<?x3xf32>
}
