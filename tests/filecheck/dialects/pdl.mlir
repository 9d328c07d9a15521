// RUN: npuc-opt %s -p apply-pdl | filecheck %s
// RUN: npuc-opt %s -p 'apply-pdl,eqsat-create-eclasses,eqsat-add-costs{default=1},eqsat-extract' | filecheck %s

// What a pattern gives as an attribute becomes the op's property.
// CHECK: nn.leaky_relu %{{.*}} alpha = 0.5 :
func.func @main(%x: tensor<4xf32>) -> tensor<4xf32> {
  %y = nn.relu %x : (tensor<4xf32>) -> tensor<4xf32>
  func.return %y : tensor<4xf32>
}

pdl.pattern : benefit(1) {
  %type = pdl.type
  %x = pdl.operand
  %relu = pdl.operation "nn.relu"(%x : !pdl.value) -> (%type : !pdl.type)
  pdl.rewrite %relu {
    %alpha = pdl.attribute = 0.5 : f64
    %leaky = pdl.operation "nn.leaky_relu"(%x : !pdl.value) {"alpha" = %alpha} -> (%type : !pdl.type)
    pdl.replace %relu with %leaky
  }
}
