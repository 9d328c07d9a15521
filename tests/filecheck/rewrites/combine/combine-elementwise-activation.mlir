// RUN: npuc-opt %s -p 'combine-elementwise-activation{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t

// CHECK-LABEL: @matches(
// CHECK: nn.add {{.*}}module.inner = "elementwise-activation"
// CHECK: nn.relu {{.*}}module.result = "elementwise-activation"
// CHECK: func.return
func.func @matches(%0: tensor<3x4xf32>, %1: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %2 = nn.add %0, %1 : (tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  %3 = nn.relu %2 : (tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %3 : tensor<3x4xf32>
}

// CHECK-LABEL: @sum_is_an_output(
// CHECK-NOT: module.
// WHY: 'sum_is_an_output' {{.*}}: nn.add has other users
func.func @sum_is_an_output(%0: tensor<3xf32>) -> (tensor<3xf32>, tensor<3xf32>) {
  %1 = nn.add %0, %0 : (tensor<3xf32>, tensor<3xf32>) -> tensor<3xf32>
  %2 = nn.relu %1 : (tensor<3xf32>) -> tensor<3xf32> loc("sum_is_an_output")
  func.return %2, %1 : tensor<3xf32>, tensor<3xf32>
}
