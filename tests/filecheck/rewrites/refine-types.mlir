// RUN: npuc-opt %s -p refine-types | filecheck %s

// CHECK-LABEL: @follows_the_arguments(
// CHECK-SAME: -> tensor<2x12xf32>
// CHECK-NEXT: nn.relu %x : (tensor<2x3x4xf32>) -> tensor<2x3x4xf32>
func.func @follows_the_arguments(%x: tensor<2x3x4xf32>) -> tensor<?x?xf32> {
  %y = nn.relu %x : (tensor<2x3x4xf32>) -> tensor<*xf32>
  %z = nn.flatten %y : (tensor<*xf32>) -> tensor<?x?xf32>
  func.return %z : tensor<?x?xf32>
}

// CHECK-LABEL: @keeps_what_inference_cannot_tell(
// CHECK-NEXT: nn.reshape {{.*}} -> tensor<6x4xf32>
func.func @keeps_what_inference_cannot_tell(%x: tensor<2x3x4xf32>, %s: tensor<2xi64>) -> tensor<6x4xf32> {
  %y = nn.reshape %x, %s : (tensor<2x3x4xf32>, tensor<2xi64>) -> tensor<6x4xf32>
  func.return %y : tensor<6x4xf32>
}
