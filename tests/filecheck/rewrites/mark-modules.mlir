// Marks are made afresh, and nothing is rewritten.
// RUN: npuc-opt %s -p 'mark-modules{target=npu}' | filecheck %s

// CHECK:      nn.identity %x {module.shared_scale} :
// CHECK-NEXT: nn.add %same, %x {module.inner = "elementwise-activation"} :
// CHECK-NEXT: nn.relu %sum {module.result = "elementwise-activation"} :
// CHECK-NEXT: nn.cos %y :
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %same = nn.identity %x : (tensor<4xf32>) -> tensor<4xf32>
  %sum = nn.add %same, %x : (tensor<4xf32>, tensor<4xf32>) -> tensor<4xf32>
  %y = nn.relu %sum : (tensor<4xf32>) -> tensor<4xf32>
  %z = nn.cos %y {module.result = "stale"} : (tensor<4xf32>) -> tensor<4xf32>
  func.return %z : tensor<4xf32>
}
