// RUN: npuc-opt %s -p 'optimize-graph{explain=true}' 2> %t | filecheck %s
// RUN: filecheck %s --check-prefix WHY < %t
// RUN: npuc-opt %s -p 'optimize-graph{disable=fuse-linear-add}' | filecheck %s --check-prefix OFF
// RUN: not npuc-opt %s -p 'optimize-graph{disable=fuse-all}' 2>&1 | filecheck %s --check-prefix TYPO

// OFF: nn.matmul
// OFF-NEXT: nn.add
// TYPO: cannot disable 'fuse-all': there is no such rule

// CHECK-LABEL: @rules_enable_each_other(
// CHECK-DAG: nn.constant <[[1.0, 3.0], [2.0, 4.0]] :
// CHECK: nn.gemm %x
// CHECK-NEXT: func.return
func.func @rules_enable_each_other(%x: tensor<2x2xf32>) -> tensor<2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %c = nn.constant <[5.0, 6.0] : tensor<2xf32>>
  %t = nn.transpose %w : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %y = nn.matmul %x, %t : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %same = nn.identity %y : (tensor<2x2xf32>) -> tensor<2x2xf32>
  %z = nn.add %same, %c : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32>
  func.return %z : tensor<2x2xf32>
}

// CHECK-LABEL: @near_miss(
// CHECK: nn.add 
// WHY: 'near_miss' {{.*}}: fuse-linear-add: the addend is not a constant
func.func @near_miss(%x: tensor<2x2xf32>, %c: tensor<2xf32>) -> tensor<2x2xf32> {
  %w = nn.constant <[[1.0, 2.0], [3.0, 4.0]] : tensor<2x2xf32>>
  %y = nn.matmul %x, %w : (tensor<2x2xf32>, tensor<2x2xf32>) -> tensor<2x2xf32>
  %z = nn.add %y, %c : (tensor<2x2xf32>, tensor<2xf32>) -> tensor<2x2xf32> loc("near_miss")
  func.return %z : tensor<2x2xf32>
}
