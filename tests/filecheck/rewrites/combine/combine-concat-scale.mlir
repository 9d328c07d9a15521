// RUN: npuc-opt %s -p 'combine-concat-scale{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.concat {{.*}}module.shared_scale
// CHECK: func.return
func.func @matches(%0: tensor<2x3xf32>, %1: tensor<2x4xf32>) -> (tensor<2x7xf32>) {
  %2 = nn.concat %0, %1 axis = 1 : (tensor<2x3xf32>, tensor<2x4xf32>) -> tensor<2x7xf32>
  func.return %2 : tensor<2x7xf32>
}

// CHECK-LABEL: @boxes_and_scores(
// CHECK-NOT: module.
// WHY: 'boxes_and_scores' {{.*}}: one scale would wipe out the probabilities beside unbounded values
func.func @boxes_and_scores(%0: tensor<4xf32>, %1: tensor<2xf32>) -> (tensor<6xf32>) {
  %2 = nn.sigmoid %1 : (tensor<2xf32>) -> tensor<2xf32>
  %3 = nn.concat %0, %2 axis = 0 : (tensor<4xf32>, tensor<2xf32>) -> tensor<6xf32> loc("boxes_and_scores")
  func.return %3 : tensor<6xf32>
}
