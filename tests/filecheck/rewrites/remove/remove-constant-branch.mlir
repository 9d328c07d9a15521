// RUN: npuc-opt %s -p remove-constant-branch | filecheck %s

// CHECK-LABEL: @constant_if(
// CHECK-NEXT: nn.neg {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @constant_if(%x: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <false : tensor<i1>>
  %1 = nn.if %0 : (tensor<i1>) -> tensor<3x4xf32> then_branch {
    %2 = nn.relu %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
    nn.yield %2 : (tensor<3x4xf32>) -> ()
  } else_branch {
    %3 = nn.neg %x : (tensor<3x4xf32>) -> tensor<3x4xf32>
    nn.yield %3 : (tensor<3x4xf32>) -> ()
  }
  func.return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @constant_where(
// CHECK-NEXT: func.return
func.func @constant_where(%x: tensor<3x4xf32>, %y: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <true : tensor<i1>>
  %1 = nn.where %0, %x, %y : (tensor<i1>, tensor<3x4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @where_broadcasts(
// CHECK-NEXT: nn.constant <[3, 4]
// CHECK-NEXT: nn.expand {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: func.return
func.func @where_broadcasts(%x: tensor<4xf32>, %y: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.constant <true : tensor<i1>>
  %1 = nn.where %0, %x, %y : (tensor<i1>, tensor<4xf32>, tensor<3x4xf32>) -> tensor<3x4xf32>
  func.return %1 : tensor<3x4xf32>
}

// CHECK-LABEL: @runtime_condition(
// CHECK-NEXT: nn.if {{.*}}-> tensor<3x4xf32> then_branch {
// CHECK-NEXT: nn.relu {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.yield
// CHECK-NEXT: else_branch
// CHECK-NEXT: nn.neg {{.*}}-> tensor<3x4xf32>
// CHECK-NEXT: nn.yield
// CHECK-NEXT: }
// CHECK-NEXT: func.return
func.func @runtime_condition(%x: tensor<i1>, %y: tensor<3x4xf32>) -> (tensor<3x4xf32>) {
  %0 = nn.if %x : (tensor<i1>) -> tensor<3x4xf32> then_branch {
    %1 = nn.relu %y : (tensor<3x4xf32>) -> tensor<3x4xf32>
    nn.yield %1 : (tensor<3x4xf32>) -> ()
  } else_branch {
    %2 = nn.neg %y : (tensor<3x4xf32>) -> tensor<3x4xf32>
    nn.yield %2 : (tensor<3x4xf32>) -> ()
  }
  func.return %0 : tensor<3x4xf32>
}
